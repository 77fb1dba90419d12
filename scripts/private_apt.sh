# Sourced by scripts that download Debian packages without changing the system's own package lists.

# init_private_apt STATE_DIRECTORY deb|deb-src SUITE [APT_OPTION...]
init_private_apt() {
  local state_directory=$1 source_type=$2 suite=$3 mirror
  shift 3
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Label: Debian' | sed -n 1p)
  if [[ -z $mirror ]]; then
    echo "This script needs Debian 12's package lists; on Debian 12, run apt-get update first." >&2
    return 1
  fi
  mkdir -p "$state_directory"/{lists,archives}/partial
  : >"$state_directory/status"
  echo "$source_type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >"$state_directory/sources.list"
  private_apt_options=(-qq -oDir::Etc::SourceList="$state_directory/sources.list" -oDir::Etc::SourceParts=-
    -oDir::State::Lists="$state_directory/lists" -oDir::State::Status="$state_directory/status"
    -oDir::Cache="$state_directory" -oAPT::Sandbox::User="$(id -un)" "$@")
  run_private_apt update
}

run_private_apt() { apt-get "${private_apt_options[@]}" "$@"; }
