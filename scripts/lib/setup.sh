# shellcheck shell=bash
# What the scripts share: the lists of Debian packages, and the two builds. Source it from the repository's root.

packages_for() {
    case $1 in
    build)
        echo gcc libc6-dev cmake ninja-build pkgconf ca-certificates libssl-dev libc-ares-dev libuv1-dev \
            libjansson-dev libsecret-1-dev libpcre2-dev libpsl-dev libidn2-dev libseccomp-dev zlib1g-dev \
            libbrotli-dev libzstd-dev libnghttp2-dev libmicrohttpd-dev libglib2.0-dev duktape-dev bubblewrap
        ;;
    demo) echo curl openssl python3 ;;
    test)
        echo libcmocka-dev curl git openssl dbus-daemon dbus-bin gnome-keyring libsecret-tools strace \
            python3-pytest python3-pytest-xdist python3-pytest-timeout python3-cryptography python3-brotli \
            python3-zstandard python3-h2 python3-requests python3-httpx python3-h11 python3-pyte python3-dbus python3-gi \
            tmux less iproute2 python3-pip
        ;;
    clients)
        echo nginx wget openssh-client openssh-server python3-grpcio python3-websockets golang-go \
            default-jdk-headless chromium chromium-driver python3-selenium libnss3-tools awscli gh \
            squid-openssl haproxy socat ripgrep dpkg-dev file man-db zsh fish
        ;;
    fuzz) echo clang-14 libclang-rt-14-dev python3 ;;
    coverage) echo gcovr ;;
    lint) echo libcmocka-dev git clang-format-14 clang-tidy-14 black flake8 mypy shellcheck ;;
    bench) echo python3 openssl nginx haproxy time curl socat nghttp2-client squid-openssl tinyproxy-bin mitmproxy ;;
    srt) echo socat ripgrep iproute2 ;;
    esac
}

step() {
    printf '\n== %s\n' "$*" >&2
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# Installs what is missing from the named lists.
need() {
    local list package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Going on, in the hope that you have the equivalents of:" >&2
        for list; do packages_for "$list" >&2; done
        return
    fi
    for list; do
        for package in $(packages_for "$list"); do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
                missing+=("$package")
        done
    done
    ((${#missing[@]})) || return 0
    step "Installing ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    # One unreachable source need not stop an install from the others.
    quietly "${as_root[@]}" apt-get update || true
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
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

# Installs the programs of the client matrix.
need_clients() {
    need clients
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
    quietly cmake -S . -B build-release -G Ninja -DSTILE_STRICT="${STILE_STRICT:-OFF}"
    quietly ninja -C build-release "$@"
}
