# Shared by the checks that build this checkout for other Pythons, libraries and processors.
# They keep their environments and builds in $ELMX_ENVS, so a later run does only what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
mkdir -p "${ELMX_ENVS:=.envs}"
envs=$(cd "$ELMX_ENVS" && pwd)
unset PYTHONPATH PYTHON_GIL
export PIP_QUIET=2 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1

# Splits "NAME... -- PYTEST_ARGUMENT..." into `names` and `tests`. Each keeps its default if absent.
read_arguments() {
    local given=()
    while [ $# -gt 0 ] && [ "$1" != -- ]; do
        given+=("$1")
        shift
    done
    [ ${#given[@]} -eq 0 ] || names=("${given[@]}")
    [ $# -le 1 ] || tests=("${@:2}")
}

# conda_environment NAME PACKAGE...
conda_environment() {
    [ -e "$envs/$1/complete" ] && return
    micromamba create --quiet --yes --prefix "$envs/$1" --channel conda-forge "${@:2}"
    touch "$envs/$1/complete"
}

# python_environment VERSION, such as 3.13 or 3.14t. It can build elmx.
python_environment() {
    local package=python=$1
    [[ $1 != *t ]] || package=python-freethreading=${1%t}
    conda_environment "python-$1" "$package" "pip>=25.1"
    "$envs/python-$1/bin/python" -m pip install --no-compile --group build
}

# Builds use a copy in which only changed files are rewritten, so any checkout can continue them.
copy_source() {
    git ls-files --cached --others --exclude-standard src meson.* pyproject.toml README.md LICENSE |
        while read -r file; do
            [ ! -e "$file" ] || cmp -s "$file" "$envs/source/$file" ||
                install -D -m 644 "$file" "$envs/source/$file"
        done
}

# build_wheel VERSION NAME PIP_ARGUMENT... leaves the wheel's path in `wheel`.
build_wheel() {
    python_environment "$1"
    copy_source
    rm -rf "$envs/wheels/$2"
    PATH="$envs/python-$1/bin:$PATH" python -m pip wheel --no-deps --no-build-isolation \
        --wheel-dir "$envs/wheels/$2" -Cbuild-dir="$envs/builds/$2" "${@:3}" "$envs/source"
    wheel=$(echo "$envs/wheels/$2"/*.whl)
}

# install_wheel PYTHON EXTRAS PIP_ARGUMENT...
install_wheel() {
    "$1" -m pip install --no-compile --no-deps --force-reinstall "$wheel"
    "$1" -m pip install --no-compile "$wheel$2" "${@:3}"
    "$1" -c "import elmx; elmx.show_config()"
}
