# shellcheck shell=bash
# For the other scripts, which source this from the project's root.

# configure DIRECTORY [CMAKE OPTION...]: with Ninja, unless the directory has another generator.
configure() {
  local directory=$1 generator=(-G Ninja)
  shift
  [[ ! -f $directory/CMakeCache.txt ]] || generator=()
  cmake -S . -B "$directory" "${generator[@]}" --log-level=WARNING "$@"
}

# build DIRECTORY [TARGET...]
build() {
  local directory=$1 targets=()
  shift
  ((!$#)) || targets=(--target "$@")
  cmake --build "$directory" --parallel "$(nproc)" "${targets[@]}"
}
