#!/usr/bin/env bash
# Installs named groups of pinned dependencies into the ignored folder .deps. A group that is already
# there costs nothing, and two runs at once wait for each other.
#
#   libraries   what the build links, with bison and re2c; also a compiler, CMake and pkg-config where the machine lacks them
#   mysql       MySQL 8.4; mysql-5.7, mysql-8.0 and mysql-9 are the other versions
#   mariadb     the distribution's MariaDB server (needs root; without it those tests skip)
#   kafka       Apache Kafka's jars, and Java where the machine lacks it
#   debezium    Kafka Connect and Debezium's MySQL connector
#   flink       Flink SQL and its connectors for Kafka and JDBC
#   apicurio    a real schema registry, built with Maven
#   maven       Maven and a JDK where the machine lacks them
#   python      pytest, the Python clients, ruff and mypy
#   linters     clang-format, clang-tidy and shellcheck
#   fuzzer      clang with libFuzzer
#   galera      the distribution's Galera library, and haproxy its HAProxy, for the tests of clusters (need root)
#   prometheus  the distribution's Prometheus, for the tests of the alerts and the dashboard
#   browser     the distribution's Chromium, for the status page's tests (needs root, like mariadb)
#
# Programs come from conda-forge through micromamba, mamba or conda. Those that the Makefile calls are linked
# into .deps/bin.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$root/.deps/bin" "$root/.deps/state"
deps=$(cd "$root/.deps" && pwd -P)
PATH=$deps/bin:$PATH
conda=$(command -v micromamba || command -v mamba || command -v conda || true)

libraries=(librdkafka=2.14.1 mariadb-connector-c=3.4.8 simdjson=4.6.11 yaml=0.2.5 lua=5.5.0 libmicrohttpd=1.0.10
    libcurl=8.20 pcre2=10 libprotobuf=7.35.1 libabseil=20260526 libmpdec-devel=4.0.0 libutf8proc=2 libjemalloc=5.3.1 cmocka=2.0.1
    openssl=3 zlib)
llvm=19

have() {
    command -v "$1" >/dev/null
}

fail() {
    echo "deps: $*" >&2
    exit 1
}

# Runs a noisy command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || fail "$1 failed:"$'\n'"$output"
}

# once NAME RECIPE COMMAND...: runs COMMAND under NAME's lock, unless it has already succeeded with this RECIPE.
once() {
    local stamp=$deps/state/$1 recipe=$2
    shift 2
    (
        flock 9
        if [[ ! -f $stamp || $(<"$stamp") != "$recipe" ]]; then
            echo "deps: installing ${stamp##*/}" >&2
            rm -f "$stamp"
            "$@" 9>&-
            echo "$recipe" >"$stamp"
        fi
    ) 9>"$stamp.lock"
}

create_environment() {
    local prefix=$deps/$1
    shift
    [[ $conda ]] || fail "put micromamba, mamba or conda on the PATH."
    rm -rf "$prefix"
    quietly flock "$deps/state/conda.lock" "$conda" create --yes --prefix "$prefix" \
        --override-channels --channel conda-forge "$@"
}

# environment NAME PACKAGE...: each group is solved apart, because solved together they downgrade each other.
environment() {
    once "$1" "$deps ${*:2}" create_environment "$@"
}

# expose ENVIRONMENT PROGRAM [NAME]: makes the program callable as .deps/bin/NAME.
expose() {
    local link=$deps/bin/${3:-$2}
    [[ $link -ef $deps/$1/bin/$2 ]] || ln -sf "../$1/bin/$2" "$link"
}

# supply PROGRAM PACKAGE [FILE]: takes the program from conda-forge unless the machine has it.
supply() {
    have "$1" && return
    environment "$1" "$2"
    expose "$1" "${3:-$1}" "$1"
}

# at_least MINIMUM VERSION
at_least() {
    [[ $2 ]] && printf '%s\n' "$1" "$2" | sort --check=quiet --version-sort
}

version_of() {
    { "$@" 2>&1 || true; } | grep -oE '[0-9]+\.[0-9]+' | head -n 1 || true
}

group_compiler() {
    at_least 11 "$(version_of "${CXX:-c++}" --version)" && have "${CC:-cc}" && return
    environment compiler gcc=13 gxx=13 binutils
    expose compiler gcc cc
    expose compiler g++ c++
    for tool in ar ranlib strip; do
        have "$tool" || expose compiler "$tool"
    done
}

group_libraries() {
    group_compiler
    if ! at_least 3.20 "$(version_of cmake --version)"; then
        environment cmake cmake
        expose cmake cmake
    fi
    supply pkg-config pkg-config pkg-config.bin # Its wrapper script does not work through a link.
    environment libraries "${libraries[@]}"
    environment grammar bison=3.8 re2c m4
}

group_mysql() {
    local version=$1 package
    case $version in
    5.7) package=mysql=5.7 ;;
    8.0 | 8.4 | 9) package=mysql-server=$version ;;
    *) fail "there is no MySQL $version here: choose 5.7, 8.0, 8.4 or 9." ;;
    esac
    environment "mysql-$version" "$package"
}

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --yes --no-install-recommends -o DPkg::Lock::Timeout=300)
    echo "deps: installing $*" >&2
    quietly flock "$deps/state/apt.lock" "${apt[@]}" update
    quietly flock "$deps/state/apt.lock" "${apt[@]}" install "$@"
}

# from_distribution PROGRAM PACKAGE...: for what conda-forge lacks. Its tests skip without it, except in CI.
from_distribution() {
    PATH=$PATH:/usr/sbin have "$1" && return
    if ((EUID == 0)) && have apt-get; then
        apt_install "${@:2}"
    elif [[ ${CI:-} == true ]]; then
        fail "install ${*:2}: CI must run the tests that need $1."
    else
        echo "deps: the tests that need $1 will be skipped; install ${*:2} to run them." >&2
    fi
}

# conda-forge's has no promtool. The distribution's is only unpacked, since installing it would start a service.
unpack_prometheus() {
    rm -rf "$deps/prometheus"
    mkdir "$deps/prometheus"
    cd "$deps/prometheus"
    ((EUID != 0)) || quietly flock "$deps/state/apt.lock" apt-get -o DPkg::Lock::Timeout=300 update
    quietly apt-get download prometheus
    apt-get download promtool >/dev/null 2>&1 || true # Later releases have it apart.
    for package in ./*.deb; do
        dpkg-deb --extract "$package" .
    done
}

group_java() {
    at_least 17 "$(version_of javac -version)" && return
    environment java openjdk=17
    expose java java
    expose java javac
}

group_maven() {
    group_java
    supply mvn maven
}

# copy_jars NAME POM: puts what the POM lists, and all that it needs, in .deps/NAME/libs.
copy_jars() {
    group_maven
    rm -rf "${deps:?}/$1"
    mkdir "$deps/$1"
    cp "$2" "$deps/$1/pom.xml"
    quietly mvn --quiet --batch-mode --file "$deps/$1/pom.xml" -DoutputDirectory=libs -DincludeScope=runtime \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

group_debezium() {
    once debezium "$(cksum <"$root/tests/mirror/pom.xml")" copy_jars debezium "$root/tests/mirror/pom.xml"
}

group_flink() {
    local pom=$root/tests/conformance/flink/pom.xml
    once flink "$(cksum <"$pom")" copy_jars flink "$pom"
}

group_kafka() {
    have java && [[ -f $deps/state/kafka ]] || group_java
    once kafka "$(cksum <"$root/scripts/kafka-pom.xml")" copy_jars kafka "$root/scripts/kafka-pom.xml"
}

build_apicurio() {
    group_maven
    rm -rf "$deps/apicurio"
    cp -r "$root/scripts/apicurio" "$deps/apicurio"
    quietly mvn --quiet --batch-mode --file "$deps/apicurio/pom.xml" package
}

group_apicurio() {
    once apicurio "$(cksum <"$root/scripts/apicurio/pom.xml")" build_apicurio
}

install_python_packages() {
    local python=python3
    if ! python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        environment interpreter python=3.11
        python=$deps/interpreter/bin/python3
    fi
    quietly "$python" -m venv "$deps/python"
    quietly "$deps/python/bin/python" -m pip install --requirement "$root/scripts/requirements.txt"
}

group_python() {
    once python "$deps $(cksum <"$root/scripts/requirements.txt")" install_python_packages
}

group_linters() {
    environment linters "clang-tools=$llvm" "clang=$llvm" "clangxx=$llvm" "compiler-rt=$llvm" shellcheck
    expose linters clang-format
    expose linters clang-tidy
    expose linters shellcheck
}

group_fuzzer() {
    group_linters
    expose linters clang
    expose linters clang++
}

(($# > 0)) || fail "name the groups to install; the top of $0 lists them."
for group in "$@"; do
    case $group in
    libraries | apicurio | kafka | debezium | flink | maven | python | linters | fuzzer) "group_$group" ;;
    mysql) group_mysql 8.4 ;;
    mysql-*) group_mysql "${group#mysql-}" ;;
    # The "core" packages hold the programs alone: they start no service and create no account.
    mariadb) from_distribution mariadbd mariadb-server-core mariadb-client-core ;;
    galera) [[ -f /usr/lib/galera/libgalera_smm.so ]] || from_distribution libgalera_smm.so galera-4 ;;
    prometheus) ! have apt-get || once prometheus "$deps unpacked" unpack_prometheus ;;
    haproxy) from_distribution haproxy haproxy ;;
    browser) from_distribution chromium chromium ;;
    *) fail "there is no group '$group'; the top of $0 lists them." ;;
    esac
done
