# What the checks that act as a user share. They source it from the root of the checkout.
checkout=$PWD

fail() {
    echo "$*" >&2
    exit 1
}

# Fails unless the standard input holds the text $1.
expect() {
    local text
    text=$(cat)
    [[ $text == *"$1"* ]] || { printf '%s\n\nThat lacks: %s\n' "$text" "$1" >&2 && return 1; }
}

# Writes the files that the page $1 of the manual shows.
write_files_of() {
    # Each block of Rust or TOML follows a line that ends in the name of its file.
    awk -F'`' '
        /`:$/ { file = $(NF - 1) }
        /^```$/ { copying = 0 }
        copying { print >> file }
        /^```(rust|toml)$/ {
            if (!file || used[NR - 2] == "") { print "line " NR " of the page names no file"; exit 1 }
            system("mkdir -p \"$(dirname " file ")\"")
            copying = 1
        }
        { used[NR] = /`:$/ ? file : "" }
    ' "$1"
}

# Copies the checkout to `copy`, in a path with spaces and a comma, for `user_cargo` to work in.
copy_checkout() {
    # A fixed place, so that a second run finds the crates from the registry built.
    work="$checkout/target/own kernels, too"
    scratch=$(mktemp -d "${TMPDIR:-/tmp}/ironwarp kernels, XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    copy="$work/a checkout"
    rm -rf "$copy"
    mkdir -p "$copy"
    git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -cf - -T - | tar -xmf - -C "$copy"
    # `cargo ptx` may have compiled `core`. Not a link: cargo would take the crates that this script
    # edits for those of the checkout.
    [[ -d $work/ptx || ! -d target/ptx ]] || cp -a target/ptx "$work/"

    cat >"$scratch/wrapper" <<'END'
#!/bin/sh
case "$*" in *--target?nvptx64*) echo "the wrapper reached the GPU build" >&2 && exit 1 ;; esac
exec "$@"
END
    chmod +x "$scratch/wrapper"
}

# With flags and a wrapper that are meant for the host.
user_cargo() {
    CARGO_TARGET_DIR=$work CARGO_PROFILE_DEV_DEBUG=false \
        RUSTFLAGS=-Ctarget-cpu=native RUSTC_WRAPPER=$scratch/wrapper RUST_BACKTRACE=0 cargo "$@"
}

# The OUT_DIR of the package $1, after the command of `user_cargo` that follows.
out_dir() {
    user_cargo "${@:2}" --quiet --message-format json-render-diagnostics |
        grep -o "\"out_dir\":\"[^\"]*/$1[-/][^\"]*" | cut -d'"' -f4
}
