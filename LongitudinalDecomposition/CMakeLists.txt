robustanatomy_ship(LongitudinalDecomposition WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT LongitudinalDecomposition.py)
endif()
