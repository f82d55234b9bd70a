#!/usr/bin/env bash
# Installs the library, then builds and runs a Go program outside the checkout: from a module zip
# and from a git URL, linked to the shared library and to the archive. It uses no network.
#
# Usage: tests/install/go.sh BUILD_FOLDER
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

meson install -C "$1" --no-rebuild --quiet --destdir "$scratch/system"
pc_file=$(find "$scratch/system" -name corepin.pc)
sed -i "s|^prefix=|&$scratch/system|" "$pc_file"
export PKG_CONFIG_PATH=${pc_file%/*}
libraries=$(pkg-config --variable=libdir corepin)
unset LD_LIBRARY_PATH

module=corepin.invalid/corepin
export GOMODCACHE=$scratch/modules GOFLAGS='-modcacherw -buildvcs=false' GOSUMDB=off GOWORK=off

# A repository with the files as they are now, committed or not.
export GIT_CONFIG_GLOBAL=$scratch/gitconfig
git config --global user.name test
git config --global user.email test@corepin.invalid
git config --global "url.file://$scratch/repository.insteadOf" https://git.corepin.invalid/corepin
git init --quiet --initial-branch=main "$scratch/repository"
mkdir "$scratch/repository/bindings"
cp -r "$root/bindings/go" "$scratch/repository/bindings"
git -C "$scratch/repository" add .
git -C "$scratch/repository" commit --quiet --message 'The Go binding'

start_program() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  go mod init example
  cat >main.go <<GO
package main

import (
	"fmt"

	"$module"
)

func main() {
	engine, err := corepin.Open(corepin.Options{TopologyText: "core:4 pu:2"})
	if err != nil {
		panic(err)
	}
	defer engine.Close()
	grant, err := engine.Allocate("worker", 2)
	fmt.Println(grant.CPUs, err)
}
GO
}

expect_grant() { diff <(echo '2-3 <nil>') <("$@"); }

start_program from-zip
versions=$scratch/proxy/$module/@v
mkdir -p "$versions"
echo '{"Version": "v0.1.0"}' >"$versions/v0.1.0.info"
cp "$root/bindings/go/go.mod" "$versions/v0.1.0.mod"
git -C "$scratch/repository/bindings/go" archive --prefix="$module@v0.1.0/" \
  --output="$versions/v0.1.0.zip" HEAD . ':!kubelet'
GOPROXY=file://$scratch/proxy go get "$module@v0.1.0"
go build -o shared .
expect_grant env LD_LIBRARY_PATH="$libraries" ./shared
go build -tags corepin_static -o static .
diff /dev/null <(readelf --dynamic static | grep libcorepin)
expect_grant ./static

start_program from-git
go mod edit -replace "$module=git.corepin.invalid/corepin.git/bindings/go@main"
GOPROXY=direct go mod tidy
# Without the library, the message names it.
message=$(! PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$scratch go build . 2>&1)
grep 'corepin.*not found' <<<"$message"
go build -o shared .
expect_grant env LD_LIBRARY_PATH="$libraries" ./shared
