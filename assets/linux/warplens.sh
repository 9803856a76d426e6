#!/bin/sh
# The `warplens` command of the packages. Packaging fills in the subcommands.
app=$(dirname "$(readlink -f "$0")")/warplens-app

# Chromium's sandbox refuses to start as root, and an AppImage passes the switch where the sandbox cannot work.
unsandboxed=
[ "$(id -u)" != 0 ] || unsandboxed=--no-sandbox
[ "$1" != --no-sandbox ] || { unsandboxed=$1; shift; }

case $1 in
  SUBCOMMANDS | -h | --help | -V | --version) ;;
  *) [ -z "$DISPLAY$WAYLAND_DISPLAY" ] || exec "$app" $unsandboxed -- "$@" ;;
esac
# No page is loaded, so there is nothing to sandbox or draw.
exec "$app" --subcommand --ozone-platform=headless --no-sandbox --no-zygote --disable-gpu --log-level=3 -- "$@"
