robustanatomy_ship(RobustKernelSSM WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT RobustKernelSSM.py)
endif()
