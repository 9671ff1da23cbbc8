#!/usr/bin/env bash
# Prints the krew manifest of a release.
#   krew-manifest.sh VERSION HOMEPAGE FOLDER-WITH-THE-ARCHIVES
set -euo pipefail
version=$1 homepage=$2 archives=$3

cat <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: unwedge
spec:
  version: $version
  homepage: $homepage
  shortDescription: Name the cause of a stuck start or deletion
  description: |
    Says why a cluster will not start, why a deletion will not finish and
    what a delete would destroy, and then guides a safe repair.
  platforms:
YAML
for archive in "$archives"/unwedge-linux-*.tar.gz; do
  case $archive in
    *x86_64*) arch=amd64 ;;
    *aarch64*) arch=arm64 ;;
    *) echo "unknown architecture: $archive" >&2 && exit 1 ;;
  esac
  checksum=$(sha256sum <"$archive")
  cat <<YAML
    - selector:
        matchLabels: {os: linux, arch: $arch}
      uri: $homepage/releases/download/$version/${archive##*/}
      sha256: ${checksum%% *}
      bin: unwedge
YAML
done
