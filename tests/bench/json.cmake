# The benchmark reads a file, and its JSON parses and keeps an awkward file name.
set(name "a \"quoted\" name.mtx")
file(WRITE "${name}" "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 2\n2 1 -1\n2 2 4\n")
execute_process(COMMAND ${BENCH} --backend cpu --scale 0.001 --matrices "${name}" --operations spmv-borrowed,extract
                        --json report.json COMMAND_ERROR_IS_FATAL ANY)
file(READ report.json report)
string(JSON rows LENGTH "${report}" rows)
string(JSON matrix GET "${report}" rows 1 matrix)
string(JSON operation GET "${report}" means 1 operation)
if(NOT rows EQUAL 2 OR NOT matrix STREQUAL name OR NOT operation STREQUAL "extract")
    message(FATAL_ERROR "Unexpected report:\n${report}")
endif()
