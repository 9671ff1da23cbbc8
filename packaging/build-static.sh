#!/usr/bin/env bash
# Builds a static Linux binary for this machine's architecture, and an archive of it, in target/archives.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly most_bytes=20000000
target=${CARGO_TARGET_DIR:-target}
dist=$target/archives
name=unwedge-linux-$(uname -m)

# The flags go to the last crate only, because procedural macros cannot be linked statically.
# Packed relocations keep it under the limit, and need glibc 2.36 to build.
cargo rustc --profile dist --locked --bin unwedge -- \
  -C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs
mkdir -p "$dist/$name"
cp --force "$target/dist/unwedge" LICENSE "$dist/$name/"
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
