# shellcheck shell=bash
# The packages that each job needs, under each package manager, and installing those that are missing.

apt_packages() {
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
            python3-seccomp tmux less iproute2 python3-pip libnss-wrapper openssh-client
        ;;
    clients)
        echo nginx wget openssh-server python3-grpcio python3-websockets golang-go \
            default-jdk-headless chromium chromium-driver firefox-esr python3-selenium libnss3-tools awscli gh \
            squid-openssl haproxy socat ripgrep dpkg-dev file man-db zsh fish git-lfs maven cargo \
            libgradle-core-java ruby bundler skopeo slirp4netns iptables \
            postgresql python3-psycopg libpostgresql-jdbc-java
        ;;
    fuzz) echo clang-14 libclang-rt-14-dev python3 ;;
    coverage) echo gcovr ;;
    lint) echo libcmocka-dev git clang-format-14 clang-tidy-14 black flake8 mypy shellcheck ;;
    bench)
        echo python3 openssl nginx haproxy time curl socat nghttp2-client squid-openssl tinyproxy-bin mitmproxy \
            postgresql
        ;;
    package) echo dpkg-dev file ;;
    systems) echo debootstrap debian-archive-keyring ;;
    emulator) echo qemu-system-arm kmod cpio e2fsprogs xz-utils ;;
    srt) echo socat ripgrep iproute2 ;;
    esac
}

dnf_packages() {
    case $1 in
    build)
        echo gcc glibc-devel cmake ninja-build pkgconf-pkg-config ca-certificates openssl-devel c-ares-devel \
            libuv-devel jansson-devel libsecret-devel pcre2-devel libpsl-devel libidn2-devel libseccomp-devel \
            zlib-devel brotli-devel libzstd-devel libnghttp2-devel libmicrohttpd-devel glib2-devel duktape-devel \
            bubblewrap
        ;;
    demo) echo curl openssl python3 ;;
    esac
}

pacman_packages() {
    case $1 in
    build)
        echo gcc glibc cmake ninja pkgconf ca-certificates openssl c-ares libuv jansson libsecret pcre2 libpsl \
            libidn2 libseccomp zlib brotli zstd libnghttp2 libmicrohttpd glib2 duktape bubblewrap
        ;;
    demo) echo curl openssl python ;;
    esac
}

# Prints apt, dnf or pacman, or nothing. It goes by the system's name, as Debian has packages of the other two.
package_manager() {
    case " $(sed -En 's/^ID(_LIKE)?=//p' /etc/os-release 2>/dev/null | tr '"\n' '  ') " in
    *" debian "* | *" ubuntu "*) echo apt ;;
    *" fedora "*) echo dnf ;;
    *" arch "*) echo pacman ;;
    esac
}

is_installed() {
    case $1 in
    apt) [[ $(dpkg-query -W -f '${db:Status-Status}' "$2") == installed* ]] ;;
    dnf) rpm --query --whatprovides "$2" ;;
    pacman) pacman --deptest "$2" ;;
    esac >/dev/null 2>&1
}

# Installs those of the named packages that are missing.
install_packages() {
    local manager package missing=()
    manager=$(package_manager)
    for package; do
        is_installed "$manager" "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    step "Installing ${missing[*]}"
    case $manager in
    apt)
        # One unreachable source need not stop an install from the others.
        (as_root apt-get update) >/dev/null 2>&1 || true
        quietly as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install --yes --no-install-recommends "${missing[@]}"
        ;;
    dnf) quietly as_root dnf install --assumeyes "${missing[@]}" ;;
    pacman)
        # To refresh pacman's lists without upgrading the whole system can break it, so that is left to the owner.
        quietly as_root pacman --sync --needed --noconfirm "${missing[@]}" ||
            fail "If pacman's lists are out of date, run \`sudo pacman -Syu\`, and then try again."
        ;;
    esac
}

# Installs what is missing from the named lists.
need() {
    local manager list names packages=()
    manager=$(package_manager)
    for list; do
        names=${manager:+$("${manager}_packages" "$list")}
        if [[ $names ]]; then
            read -ra names <<<"$names"
            packages+=("${names[@]}")
        else
            echo "Going on, in the hope that you have this system's equivalents of Debian's $(apt_packages "$list")" >&2
        fi
    done
    install_packages "${packages[@]}"
}
