from robustanatomy.scene.interface.panel import Panel

from . import Work
from .CohortTab import CohortTab
from .Logic import RobustKernelSSMLogic
from .ModelTab import ModelTab
from .ReviewTab import ReviewTab
from .SegmentTab import SegmentTab
from .StatisticsTab import StatisticsTab


class RobustKernelSSMWidget(Panel):
    logicClass = RobustKernelSSMLogic
    workModule = Work.__name__

    def build(self) -> None:
        self.cohortTab = CohortTab(self)
        self.reviewTab = ReviewTab(self, self.cohortTab)
        self.modelTab = ModelTab(self, self.cohortTab)
        self.segmentTab = SegmentTab(self)
        self.statisticsTab = StatisticsTab(self, self.cohortTab)

    def enter(self) -> None:
        self.cohortTab.forget()  # the cases may have been edited meanwhile
        super().enter()

    def sceneChanged(self) -> None:
        self.segmentTab.chooseDefaults()

    def cleanup(self) -> None:
        self.cohortTab.stop()
        super().cleanup()
