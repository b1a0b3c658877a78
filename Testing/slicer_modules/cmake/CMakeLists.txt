# Configures the extension in EXTENSION without a Slicer build or a compiler, and puts the files that it lists where
# Slicer's macro would install them.
cmake_minimum_required(VERSION 3.20)
project(Packaging NONE)

macro(project)
endmacro()

macro(find_package)
  file(TOUCH "${CMAKE_BINARY_DIR}/nothing.cmake")
  foreach(variable Slicer_USE_FILE Slicer_EXTENSION_GENERATE_CONFIG Slicer_EXTENSION_CPACK)
    set(${variable} "${CMAKE_BINARY_DIR}/nothing.cmake")
  endforeach()
endmacro()

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MODULE "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file ${MODULE_SCRIPTS} ${MODULE_RESOURCES})
    configure_file("${file}" "${CMAKE_BINARY_DIR}/qt-scripted-modules/${file}" COPYONLY)
  endforeach()
endfunction()

add_subdirectory("${EXTENSION}" extension)
