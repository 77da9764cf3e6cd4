# Makes the man page, with its options from the command's table of flags. The build runs this file again as a script.
if(CMAKE_SCRIPT_MODE_FILE)
    file(READ ${OPTIONS} options)
    string(STRIP "${options}" options)
    configure_file(${TEMPLATE} ${PAGE} @ONLY)
    file(TOUCH ${PAGE})
    return()
endif()
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "There will be no man page, since this host cannot run the program that lists the options")
    return()
endif()

set(shard_man_page ${shard_staged}/shard-solve.1)
add_custom_command(
    OUTPUT ${shard_man_page}
    COMMAND solve_reference man > ${shard_staged}/options.roff
    COMMAND ${CMAKE_COMMAND} -DOPTIONS=${shard_staged}/options.roff -DTEMPLATE=${shard_templates}/shard-solve.1.in
            -DPAGE=${shard_man_page} -DPROJECT_VERSION=${PROJECT_VERSION}
            -DCMAKE_INSTALL_DOCDIR=${CMAKE_INSTALL_DOCDIR} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS solve_reference ${shard_templates}/shard-solve.1.in ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
add_custom_target(shard_man_page DEPENDS ${shard_man_page})
add_dependencies(shard-solve shard_man_page)
install(FILES ${shard_man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
