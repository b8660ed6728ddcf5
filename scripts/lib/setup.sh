# shellcheck shell=bash
# What the scripts share: the tools that are no system's packages, and the two builds. Source it from the
# repository's root.
. scripts/lib/packages.sh

step() {
    printf '\n== %s\n' "$*" >&2
}

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        fail "There is no sudo. Run this as root, and then try again: $*"
    fi
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# Node's fetch obeys the proxy variables from version 24, which is newer than Debian's.
need_node() {
    local prefix=$PWD/build-clients/node
    [[ -x $prefix/bin/node ]] && return
    mkdir -p build-clients
    if node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)' 2>/dev/null; then
        mkdir -p "$prefix/bin"
        ln -sf "$(node -p process.execPath)" "$(command -v npm)" "$prefix/bin/"
    elif command -v micromamba >/dev/null; then
        step "Installing Node 24, in build-clients/"
        quietly micromamba create --yes --prefix "$prefix" --channel conda-forge nodejs=24
    else
        echo "The client tests need Node 24 or later on PATH, or micromamba to install it with." >&2
        return 1
    fi
}

# conda and Hugging Face's client, which Debian lacks, with a Python for them.
need_python() {
    [[ ! -d build-clients/python ]] || return 0
    step "Installing conda and huggingface_hub, in build-clients/"
    quietly micromamba create --yes --prefix "$PWD/build-clients/python" --channel conda-forge \
        conda=26.7 huggingface_hub=1.32 hf-xet=1.7
}

# Installs the programs of the client matrix.
need_clients() {
    need clients
    need_from_conda_forge uv uv
    need_from_conda_forge gh gh
    need_from_conda_forge crane crane
    need_from_conda_forge geckodriver geckodriver
    need_python
    need_node
    local PATH=$PWD/build-clients/node/bin:$PATH
    npm ls --prefix tests/e2e/clients >/dev/null 2>&1 && return
    step "Installing the SDKs, in tests/e2e/clients/"
    quietly npm install --prefix tests/e2e/clients --no-package-lock --ignore-scripts --no-audit --no-fund
}

# Installs the sandbox that `stile run` is timed beside.
need_srt() {
    need srt
    need_node
    local PATH=$PWD/build-clients/node/bin:$PATH
    npm ls --prefix tests/bench >/dev/null 2>&1 && return
    step "Installing sandbox-runtime, in tests/bench/"
    quietly npm install --prefix tests/bench --no-package-lock --ignore-scripts --no-audit --no-fund
}

# Installs the formatter and linter of the web page.
need_biome() {
    need_node
    export PATH=$PWD/scripts/page/node_modules/.bin:$PWD/build-clients/node/bin:$PATH
    npm ls --prefix scripts/page >/dev/null 2>&1 && return
    step "Installing Biome, in scripts/page/"
    quietly npm install --prefix scripts/page --no-package-lock --ignore-scripts --no-audit --no-fund
}

# Puts one package, without those that it depends on, in the named folder of build-clients/.
need_from_conda_forge() {
    [[ ! -d build-clients/$1 ]] || return 0
    command -v micromamba >/dev/null || fail "This needs $2 from conda-forge. Install micromamba, and try again."
    step "Installing $2, in build-clients/"
    mkdir -p build-clients
    quietly micromamba create --yes --prefix "$PWD/build-clients/$1" --channel conda-forge --no-deps "$2"
}

# Installs the checker of GitHub's workflows, which Debian lacks.
need_actionlint() {
    export PATH=$PATH:$PWD/build-clients/actionlint/bin
    command -v actionlint >/dev/null && return
    need_from_conda_forge actionlint actionlint
}

configure_checked() {
    quietly cmake -S . -B build -G Ninja -DSTILE_SANITIZE=ON -DSTILE_TESTS=ON
}

build_checked() {
    step "Building with sanitizers, in build/"
    configure_checked
    ninja -C build
}

# Builds the named targets as a user would get them.
build_release() {
    step "Building for release, in build-release/"
    quietly cmake -S . -B build-release -G Ninja -DSTILE_STRICT="${STILE_STRICT:-OFF}" -DSTILE_TESTS="${STILE_TESTS:-OFF}"
    quietly ninja -C build-release "$@"
}
