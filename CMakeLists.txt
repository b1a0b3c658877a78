cmake_minimum_required(VERSION 3.20.6...3.22.6 FATAL_ERROR)

project(RobustAnatomy)

# The three addresses stay empty until the project has a home page. Resources/ holds the icon and the pictures.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_CONTRIBUTORS "The RobustAnatomy contributors")
set(EXTENSION_DESCRIPTION "Finds rare motion in cine scans, and learns shape models from imperfect segmentations.")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Slicer's macro silently leaves out any file that it is not given, so it gets all that the folder holds.
macro(robustanatomy_ship name)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*")
  list(FILTER files EXCLUDE REGEX "__pycache__|\\.egg-info|CMakeLists\\.txt$|(^|/)\\.")
  set(scripts ${files})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER files EXCLUDE REGEX "\\.py$")
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${scripts} RESOURCES ${files} ${ARGN})
endmacro()

add_subdirectory(src)
add_subdirectory(LongitudinalDecomposition)
add_subdirectory(RobustKernelSSM)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
