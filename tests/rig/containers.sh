#!/bin/bash
# Fills a registry's folder with images made of Debian's packages, for the tests of `--docker`.
#
# usage: containers.sh [slow]
#   slow   Postgres too, its clients, and Testcontainers for Python and Node
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

top=$rig/containers
done_file=$top/has-${1:-busybox}
[ ! -e "$done_file" ] || exit 0
install -d -m 755 "$top"
cd "$top"

# Unpacked, since installing it would start a service.
if [ ! -x docker-registry ]; then
    apt-get download -qq -o APT::Sandbox::User=root docker-registry
    dpkg-deb --fsys-tarfile docker-registry_*.deb | tar -x --strip-components 3 ./usr/bin/docker-registry
    rm docker-registry_*.deb
fi
in_namespace=(nsenter --net="/run/netns/$namespace")
echo "{version: 0.1, storage: {filesystem: {rootdirectory: $top/storage}}, http: {addr: '127.0.0.1:5113'}}" >filling.yml
"${in_namespace[@]}" ./docker-registry serve filling.yml >filling.log 2>&1 &
trap 'kill $!' EXIT
until "${in_namespace[@]}" curl -so /dev/null --noproxy '*' 127.0.0.1:5113/v2/; do kill -0 $! && sleep 0.1; done

# usage: push NAME [INSTRUCTION...] <ROOT_AS_TAR
push() {
    local name=127.0.0.1:5113/$1
    shift
    as_user docker import - "$name" >/dev/null
    printf '%s\n' "FROM $name" "$@" | as_user docker build --quiet --tag "$name" - >/dev/null
    as_user docker push --quiet "$name" >/dev/null
    as_user docker rmi "$name" >/dev/null
}

if [ $# = 0 ]; then
    rm -rf root
    install -D "$rig/tools/busybox" root/bin/busybox
    install -d -m 1777 root/tmp
    root/bin/busybox --list | grep -vx busybox | xargs -I{} ln -s busybox root/bin/{}
    tar -C root -c . | tee busybox.tar | push library/busybox 'CMD ["sh"]'
else
    rm -rf root
    mmdebstrap --quiet --variant=essential --include=postgresql-17 --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/'{doc,info,locale}'/*' \
        --dpkgopt='path-exclude=/usr/lib/'{'*/libLLVM*','*/libz3*','postgresql/*/lib/llvmjit*'} \
        trixie root
    rm -rf root/var/lib/postgresql/17
    install "$tests/rig/postgres/start" root/usr/local/bin/
    tar -C root -c . | push library/postgres:17 'ENTRYPOINT ["start"]' 'CMD ["postgres"]' \
        'ENV PATH=/usr/local/bin:/usr/bin:/usr/lib/postgresql/17/bin PGDATA=/var/lib/postgresql/data' \
        'VOLUME /var/lib/postgresql/data' 'EXPOSE 5432' 'STOPSIGNAL SIGINT'
    rm -rf postgres-root && mv root postgres-root

    /usr/bin/python3 -m venv --clear pip
    pip/bin/pip install --quiet --disable-pip-version-check --target python --python-version 3.13 \
        --only-binary :all: testcontainers==4.15.0 pg8000 pytest
    npm install --silent --ignore-scripts --prefix node @testcontainers/postgresql@11 pg@8
fi
find . -path ./postgres-root -prune -o ! -type l -exec chmod a+rX {} +
touch "$done_file"
