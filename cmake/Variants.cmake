# Compiler flags. LOCKSTEP_VARIANT chooses one of:
#
#   release   optimised, with no fault switches; what users run
#   faults    quick to build, with the named fault points (LOCKSTEP_FAULTS)
#   asan      AddressSanitizer and UBSan, with fault points
#   tsan      ThreadSanitizer, with fault points
#   fuzz      asan with libFuzzer's coverage; needs clang
set(LOCKSTEP_VARIANT release CACHE STRING "release, faults, asan, tsan or fuzz")
option(LOCKSTEP_WERROR "Treat compiler warnings as errors" OFF)

set(address_sanitizer -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
if(LOCKSTEP_VARIANT STREQUAL "release")
    if(NOT CMAKE_BUILD_TYPE)
        add_compile_options(-O2 -g1)
    endif()
    # A record passes through a dozen files, each of which does little.
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION LANGUAGES C CXX)
    add_compile_options(-fstack-protector-strong -fno-plt)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
        add_compile_options(-mprfchw) # Or a prefetch for writing only reads. Older processors pass over it.
    endif()
    # GCC would clear each middling struct with an instruction that takes 20 ns to start.
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
        add_link_options(-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
    endif()
    add_link_options(LINKER:-z,relro,-z,now)
elseif(LOCKSTEP_VARIANT STREQUAL "faults")
    set(sanitizer "")
elseif(LOCKSTEP_VARIANT STREQUAL "asan")
    set(sanitizer ${address_sanitizer})
elseif(LOCKSTEP_VARIANT STREQUAL "tsan")
    set(sanitizer -fsanitize=thread)
elseif(LOCKSTEP_VARIANT STREQUAL "fuzz")
    set(sanitizer ${address_sanitizer} -fsanitize=fuzzer-no-link)
else()
    message(FATAL_ERROR "LOCKSTEP_VARIANT is '${LOCKSTEP_VARIANT}'. Choose release, faults, asan, tsan or fuzz.")
endif()

if(NOT LOCKSTEP_VARIANT STREQUAL "release")
    add_compile_definitions(LOCKSTEP_FAULTS)
    # Full debug information triples the time that the C++ shims take, and adds half under a sanitizer, whose reports
    # need only line tables.
    add_compile_options(-O1 $<IF:$<AND:$<COMPILE_LANGUAGE:C>,$<STREQUAL:${LOCKSTEP_VARIANT},faults>>,-g,-g1>
        -fno-omit-frame-pointer ${sanitizer})
    add_link_options(${sanitizer})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wpointer-arith -Wimplicit-fallthrough
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wold-style-definition>")
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Messages are cut to their buffers on purpose.
    add_compile_options(-Wduplicated-cond -Wno-format-truncation)
endif()
if(LOCKSTEP_WERROR)
    add_compile_options(-Werror)
endif()

# Paths are made relative, so that several checkouts share one cache.
find_program(CCACHE ccache)
if(CCACHE)
    set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
endif()
