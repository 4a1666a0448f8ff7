# Sourced by run and test: installs whatever is missing. It writes only to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# Each library, and the Debian or Ubuntu package that brings it.
declare -A PACKAGE_OF=(
  [libEGL.so.1]=libegl1 [libEGL_mesa.so.0]=libegl-mesa0 [libGL.so.1]=libgl1
  [libGLX_mesa.so.0]=libglx-mesa0 [libOpenGL.so.0]=libopengl0 [libdbus-1.so.3]=libdbus-1-3
  [libfontconfig.so.1]=libfontconfig1 [libglib-2.0.so.0]=libglib2.0-0
  [libxcb-cursor.so.0]=libxcb-cursor0 [libxcb-icccm.so.4]=libxcb-icccm4
  [libxcb-keysyms.so.1]=libxcb-keysyms1 [libxcb-randr.so.0]=libxcb-randr0
  [libxcb-shape.so.0]=libxcb-shape0 [libxkbcommon-x11.so.0]=libxkbcommon-x11-0
)
declare -A PINS_OF=(
  [cu12]="cuda-bindings==12.9.11"
  [cu13]="cuda-bindings==13.5.1 cuda-toolkit==13.5.1"
)

say() { echo "tileloupe: $*" >&2; }
fail() { say "$@"; exit 1; }
has_command() { command -v "$1" >/dev/null; }
has_library() { [[ $(PATH=$PATH:/sbin:/usr/sbin ldconfig -p) == *"$1 "* ]]; }

install_packages() {
  local as_root=() answer=n
  has_command apt-get || fail "install your system's equivalents of these packages: $*"
  if ((EUID)); then
    [[ -t 0 ]] && read -rp "tileloupe needs $*. Install them with sudo apt-get? [y/N] " answer
    [[ $answer == [yY]* ]] || fail "install these first: sudo apt-get install $*"
    as_root=(sudo)
  fi
  say "installing $*"
  "${as_root[@]}" apt-get update -qq >&2 || say "some package lists could not be refreshed"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Pass "screen" to include the virtual screen.
install_system_libraries() {
  local missing=() library
  for library in "${!PACKAGE_OF[@]}"; do
    has_library "$library" || missing+=("${PACKAGE_OF[$library]}")
  done
  [[ ${1-} != screen ]] || has_command Xvfb || missing+=(xvfb)
  has_command uv || [[ -x $root/.tools/bin/uv ]] || python3 -m pip --version &>/dev/null ||
    missing+=(python3-pip)
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# The extra whose NVRTC suits the driver and the oldest GPU; nothing without a driver.
nvrtc_extra() {
  local gpus
  gpus=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) ||
    return 0
  awk -F', ' '$1 + 0 < 580 || $2 + 0 < 7.5 { old = 1 } END { print old ? "cu12" : "cu13" }' <<<"$gpus"
}

uv_command() { has_command uv && echo uv || echo "$root/.tools/bin/uv"; }

install_uv() {
  has_command "$(uv_command)" || PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet \
    --target "$root/.tools" --constraint "$root/constraints.txt" uv >&2
}

# Arguments: the NVRTC extra or an empty string, then any further extra.
install_python_packages() {
  local uv extras
  extras=$(echo $* | tr ' ' ,)
  install_uv
  uv=$(uv_command)
  if [[ ! -x $venv/bin/python ]]; then
    say "fetching Python packages into .venv"
    "$uv" venv --quiet --clear --python '>=3.11' "$venv"
  fi
  tr ' ' '\n' <<<"${PINS_OF[${1:-cu13}]}" >"$venv/cuda-pins.txt"
  # From the root, so that uv finds its settings in pyproject.toml.
  (cd "$root" && "$uv" pip install --quiet --python .venv --constraint constraints.txt \
    --constraint .venv/cuda-pins.txt --editable ".${extras:+[$extras]}")
}

start_virtual_screen() {
  local number
  exec 3< <(exec Xvfb -displayfd 1 -screen 0 1920x1200x24 -nolisten tcp -noreset 2>/dev/null)
  trap "kill $! 2>/dev/null" EXIT
  read -r number <&3 || fail "the virtual screen did not start; run Xvfb to see why"
  export DISPLAY=:$number QT_QPA_PLATFORM=xcb
  # A virtual screen offers only Mesa unless NVIDIA's library is asked for.
  if has_library libGLX_nvidia.so.0 && [[ -n $(nvrtc_extra) ]]; then
    export __GLX_VENDOR_LIBRARY_NAME=${__GLX_VENDOR_LIBRARY_NAME:-nvidia}
  fi
}
