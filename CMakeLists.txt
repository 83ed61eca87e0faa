# Builds lockstep. Sources are found by where they are, so adding a file needs no change here:
#
#   src/FOLDER/**/*.c, *.cpp            a static library for each folder; src/cli/main.c and allocator.c are the program
#   src/format/protobuf/shim.cpp        a module of its own: see cmake/Protobuf.cmake
#   src/syntax/grammar.y, lexer.re      turned into C while building: see cmake/Grammar.cmake
#   src/**/*.html, *.js, *.css, *.lua   embedded in a generated header: see cmake/Embed.cmake
#   tests/, bench/                      test and benchmark programs: see cmake/Tests.cmake
cmake_minimum_required(VERSION 3.20)
project(lockstep VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Variants.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

add_compile_definitions(_GNU_SOURCE LOCKSTEP_VERSION="${PROJECT_VERSION}")
include_directories(src)
include(cmake/Protobuf.cmake)

set(layers "")
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*)
foreach(folder IN LISTS folders)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.c src/${folder}/*.cpp)
    list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/src/cli/main.c ${PROJECT_SOURCE_DIR}/src/cli/allocator.c
        ${protobuf_shim})
    if(sources)
        add_library(lockstep_${folder} STATIC ${sources})
        target_link_libraries(lockstep_${folder} PRIVATE dependency_headers)
        list(APPEND layers lockstep_${folder})
    endif()
endforeach()
include(cmake/Grammar.cmake)

# lockstep_program(NAME SOURCE [LIBRARY...]): a program that may call anything in src/.
function(lockstep_program name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE -Wl,--start-group ${ARGN} ${layers} -Wl,--end-group dependencies protobuf_host)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

lockstep_program(lockstep src/cli/main.c)
# A sanitizer brings its own allocator.
if(NOT sanitizer)
    find_library(JEMALLOC jemalloc REQUIRED)
    target_sources(lockstep PRIVATE src/cli/allocator.c)
    target_link_libraries(lockstep PRIVATE ${JEMALLOC})
endif()

include(cmake/Install.cmake)
include(cmake/Tests.cmake)
