# Sourced by the other scripts: selects the tools that setup.sh installs under .deps/.
deps_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.deps
export PATH=$deps_directory/cmake/bin:$PATH
export CMAKE_GENERATOR=Ninja
