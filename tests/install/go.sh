#!/usr/bin/env bash
# Installs the library, then builds and runs a Go program outside the checkout: from a module zip
# and from a git URL, linked to the shared library and to the archive. It uses no network.
#
# Usage: tests/install/go.sh BUILD_FOLDER
build=$(realpath "$1")
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
install_library "$build"
commit_sources
git -C "$REPOSITORY" branch --move --force main

module=corepin.invalid/corepin
export GOMODCACHE=$SCRATCH/modules GOFLAGS='-modcacherw -buildvcs=false' GOSUMDB=off GOWORK=off
export GIT_CONFIG_GLOBAL=$SCRATCH/gitconfig
git config --global "url.file://$REPOSITORY.insteadOf" https://git.corepin.invalid/corepin

start_program() {
  mkdir "$SCRATCH/$1"
  cd "$SCRATCH/$1"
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
versions=$SCRATCH/proxy/$module/@v
mkdir -p "$versions"
echo '{"Version": "v0.1.0"}' >"$versions/v0.1.0.info"
cp "$ROOT/bindings/go/go.mod" "$versions/v0.1.0.mod"
git -C "$REPOSITORY/bindings/go" archive --prefix="$module@v0.1.0/" \
  --output="$versions/v0.1.0.zip" HEAD . ':!kubelet'
GOPROXY=file://$SCRATCH/proxy go get "$module@v0.1.0"
go build -o shared .
expect_grant ./shared
go build -tags corepin_static -o static .
diff /dev/null <(readelf --dynamic static | grep libcorepin)
expect_grant env -u LD_LIBRARY_PATH ./static

start_program from-git
go mod edit -replace "$module=git.corepin.invalid/corepin.git/bindings/go@main"
GOPROXY=direct go mod tidy
fails_naming "'corepin'" env PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR="$SCRATCH" go build .
go build -o shared .
expect_grant ./shared
