# Checks the table that ends docs/options.md against the library's, or with REWRITE replaces it.
# Usage: cmake -DREFERENCE=solve_reference [-DREWRITE=ON] -P ShardOptionsPage.cmake
set(page ${CMAKE_CURRENT_LIST_DIR}/../docs/options.md)
file(READ ${page} present)
string(FIND "${present}" "| option | field |" start)
string(SUBSTRING "${present}" 0 ${start} introduction)
execute_process(COMMAND ${REFERENCE} table OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
if(REWRITE)
    file(WRITE ${page} "${introduction}${table}")
elseif(NOT present STREQUAL "${introduction}${table}")
    message(FATAL_ERROR "docs/options.md is out of date. To rewrite it, run:\n cmake --build build --target options-page")
endif()
