# Sourced by the fetch scripts, after they set `target` and `version`. It ends the script if `target` has that version,
# and otherwise gives it a temporary directory, `work`.
[[ -f $target/version && $(<"$target/version") == "$version" ]] && exit 0
mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/result/include" "$work/result/lib"

# Unpacks conda-forge's packages into $work/download. They need only the system's runtime libraries, hence --no-deps.
fetch_from_conda() {
  local client
  client=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  "$client" create --yes --quiet --no-deps --prefix "$work/download" --override-channels --channel conda-forge "$@" \
    >/dev/null
}

# Downloads the URL $1 to $work/archive.
fetch_archive() {
  rm -rf "$work/download"
  mkdir "$work/download"
  curl --fail --silent --show-error --location --connect-timeout 20 --output "$work/archive" "$1"
}

# Replaces `target` with $work/result. $1 is the dependency's name.
install_result() {
  echo "$version" >"$work/result/version"
  rm -rf "$target"
  mv "$work/result" "$target"
  echo "$1 $version is in $target"
}
