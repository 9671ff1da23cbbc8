#!/usr/bin/env bash
# Builds a static Linux binary for this machine's architecture, and an archive of it, in target/archives.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly most_bytes=15000000
target=${CARGO_TARGET_DIR:-target}
dist=$target/archives
name=unwedge-linux-$(uname -m)

# The flag goes to the last crate only, because procedural macros cannot be built with it.
cargo rustc --profile dist --locked --bin unwedge -- -C target-feature=+crt-static
mkdir -p "$dist/$name"
cp "$target/dist/unwedge" LICENSE "$dist/$name/"
program=$dist/$name/unwedge

if readelf --dynamic "$program" | grep NEEDED; then
  echo "$program is not static" >&2
  exit 1
fi
bytes=$(stat --format=%s "$program")
if ((bytes > most_bytes)); then
  echo "$program has $bytes bytes, over the limit of $most_bytes" >&2
  exit 1
fi

"$program" man >"$dist/$name/unwedge.1"
for shell in bash zsh fish; do
  "$program" completions "$shell" >"$dist/$name/unwedge.$shell"
done
tar --create --gzip --file "$dist/$name.tar.gz" --directory "$dist/$name" .
echo "$program: $bytes bytes"
