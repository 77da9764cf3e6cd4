# Builds and runs the examples in README.md and docs/ from the pages' own text. A comment on the line before a fenced
# block says what the block is:
#
#   <!-- part: NAME -->                              code that later examples on the page begin with
#   <!-- example: NAME [after PART] [ranks N...] --> a C program; with ranks, it runs under mpiexec
#   <!-- output -->                                  what the example before it must print

# Sets `kind`, `words`, `block` and its `line` from the first marked block of `text`, and moves `text` past it.
macro(take_marked_block)
    set(kind "")
    if(text MATCHES "<!-- (part|example|output):? *([^\n]*)-->\n+```[a-z]*\n")
        set(kind ${CMAKE_MATCH_1})
        separate_arguments(words UNIX_COMMAND "${CMAKE_MATCH_2}")
        string(FIND "${text}" "${CMAKE_MATCH_0}" start)
        string(LENGTH "${CMAKE_MATCH_0}" length)
        math(EXPR start "${start} + ${length}")
        string(SUBSTRING "${text}" 0 ${start} before)
        string(REGEX MATCHALL "\n" newlines "${before}")
        list(LENGTH newlines length)
        math(EXPR line "${line} + ${length}")
        string(SUBSTRING "${text}" ${start} -1 text)
        string(FIND "${text}" "```" length)
        string(SUBSTRING "${text}" 0 ${length} block)
    endif()
endmacro()

# Leaves an unchanged file alone, so that editing a page's prose rebuilds nothing.
function(write_if_changed path content)
    file(CONFIGURE OUTPUT ${path} CONTENT "@content@" @ONLY)
endfunction()

function(add_example name source ranks output)
    string(REPLACE "." "_" target ${name})
    write_if_changed(${target}.c "${source}")
    add_executable(${target} ${CMAKE_CURRENT_BINARY_DIR}/${target}.c)
    target_link_libraries(${target} PRIVATE $<IF:$<BOOL:${ranks}>,shard::shard,shard::local> m)
    if(NOT output STREQUAL "")
        write_if_changed(${target}.txt "${output}")
        set(expected OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${target}.txt)
    endif()
    shard_add_test(${name} COMMAND ${target} RANKS ${ranks} BACKENDS ${shard_automatic_backend} LABELS docs TIMEOUT 120
                   ${expected})
endfunction()

function(add_examples_of page)
    get_filename_component(page_name ${page} NAME_WE)
    file(READ ${page} text)
    set(line 1)
    take_marked_block()
    while(kind)
        cmake_parse_arguments(marked "" "after" "ranks" ${words})
        set(source "${part_${marked_after}}#line ${line} \"${page}\"\n${block}")
        set(name ${marked_UNPARSED_ARGUMENTS})
        set(this_kind ${kind})
        take_marked_block()
        if(this_kind STREQUAL "part")
            set(part_${name} "${source}")
        elseif(this_kind STREQUAL "output")
            message(FATAL_ERROR "${page} has an output that follows no example")
        elseif(kind STREQUAL "output")
            add_example(docs.${page_name}.${name} "${source}" "${marked_ranks}" "${block}")
            take_marked_block()
        else()
            add_example(docs.${page_name}.${name} "${source}" "${marked_ranks}" "")
        endif()
    endwhile()
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
    add_examples_of(${page})
endforeach()
