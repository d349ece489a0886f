# An installation is bin/, lib/, web/ and licenses/ in one folder, which may be moved. With the
# component "python" beside them, that folder is the Python package.

set(QUANTSCOPE_PAGE_DIR ${QUANTSCOPE_OUTPUT_DIR}/web CACHE PATH "The built page, to install")
set(QUANTSCOPE_NOTICES_DIR "" CACHE PATH "The libraries' licences, to install")

# CMake's own INSTALL_RPATH would keep the folders that a conda compiler adds.
function(quantscope_install target folder path_to_lib component)
  install(TARGETS ${target} DESTINATION ${folder} COMPONENT ${component})
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(file "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/$<TARGET_FILE_NAME:${target}>")
    install(CODE "file(RPATH_SET FILE \"${file}\" NEW_RPATH [[$ORIGIN/${path_to_lib}]])"
      COMPONENT ${component})
  endif()
endfunction()

quantscope_install(quantscope bin ../lib program)
install(DIRECTORY ${lib}/ DESTINATION lib USE_SOURCE_PERMISSIONS COMPONENT program)
install(FILES ${QUANTSCOPE_PAGE_DIR}/index.html ${QUANTSCOPE_PAGE_DIR}/viewer.html
  DESTINATION web OPTIONAL COMPONENT program)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION . COMPONENT program)
if(QUANTSCOPE_NOTICES_DIR)
  install(DIRECTORY ${QUANTSCOPE_NOTICES_DIR}/ DESTINATION licenses OPTIONAL COMPONENT program)
endif()
