# Finds the libraries with pkg-config: the pinned ones that scripts/deps.sh installed.
# Defines `dependency_headers` (to compile against) and `dependencies` (to link).
file(REAL_PATH ${PROJECT_SOURCE_DIR}/.deps/libraries pinned)
set(LOCKSTEP_LIBRARIES ${pinned} CACHE PATH "Where the pinned libraries are")
set(ENV{PKG_CONFIG_PATH} ${LOCKSTEP_LIBRARIES}/lib/pkgconfig:${LOCKSTEP_LIBRARIES}/share/pkgconfig)
list(PREPEND CMAKE_PREFIX_PATH ${LOCKSTEP_LIBRARIES})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

pkg_check_modules(KAFKA QUIET rdkafka>=2.6.1)
if(NOT KAFKA_FOUND)
    message(FATAL_ERROR "lockstep needs librdkafka 2.6.1 or later: older ones can skip records in a rebalance. "
        "Run scripts/deps.sh libraries to install one into .deps.")
endif()
# src/mysql relies on this version's insides. docs/internals/dependencies.md lists what to check before changing it.
pkg_check_modules(CONNECTOR REQUIRED libmariadb=3.4.8)
pkg_check_modules(OTHERS REQUIRED lua>=5.5 simdjson>=3 yaml-0.1 libmicrohttpd libcurl libpcre2-8>=10.45 libcrypto
    libssl>=3 libmpdec>=4 libutf8proc absl_time)

add_library(dependency_headers INTERFACE)
add_library(dependencies INTERFACE)
target_link_libraries(dependencies INTERFACE dependency_headers Threads::Threads m)
add_link_options(LINKER:--as-needed)
foreach(found KAFKA CONNECTOR OTHERS)
    target_include_directories(dependency_headers SYSTEM INTERFACE ${${found}_INCLUDE_DIRS})
    target_compile_options(dependency_headers INTERFACE ${${found}_CFLAGS_OTHER})
    target_link_directories(dependencies INTERFACE ${${found}_LIBRARY_DIRS})
    target_link_libraries(dependencies INTERFACE ${${found}_LIBRARIES})
endforeach()

# It is loaded only when it is needed. A sanitizer's dlopen does not search where the program's libraries are.
set(http_library libmicrohttpd.so.12)
if(NOT LOCKSTEP_VARIANT STREQUAL "release")
    set(http_library ${LOCKSTEP_LIBRARIES}/lib/${http_library})
endif()
set_source_files_properties(src/monitor/http_library.c PROPERTIES
    COMPILE_DEFINITIONS LOCKSTEP_HTTP_LIBRARY="${http_library}")
