#!/bin/bash
# Real servers at the public address, until stdin ends. It runs in a Debian of its own, in /srv.
set -euo pipefail
address=11.0.0.2
cd /srv
trap 'kill $(jobs -p); wait' EXIT

git init -q work
git -C work -c user.name=me -c user.email=me@example.com commit -q --allow-empty -m first
git clone -q --bare work www/app.git
git -C www/app.git update-server-info

mkdir -p www/apt package/DEBIAN
printf '%s\n' 'Package: hello-test' 'Version: 1' 'Architecture: all' 'Maintainer: me' 'Description: test' |
    tee package/DEBIAN/control >www/apt/Packages
dpkg-deb --build package www/apt/hello.deb >/dev/null
printf '%s\n' 'Filename: ./hello.deb' "Size: $(stat -c %s www/apt/hello.deb)" \
    "SHA256: $(sha256sum <www/apt/hello.deb | cut -d' ' -f1)" >>www/apt/Packages
echo '<script>document.write(6 * 7)</script>' >www/page.html

python3 - $address <<'END' &
import concurrent.futures, functools, http.server, ssl, sys
import grpc

server = grpc.server(concurrent.futures.ThreadPoolExecutor())
echo = grpc.unary_unary_rpc_method_handler(lambda request, _: request)
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Test", {"Echo": echo})])
server.add_insecure_port(f"{sys.argv[1]}:50051")
server.start()

files = functools.partial(http.server.SimpleHTTPRequestHandler, directory="www")
web = http.server.ThreadingHTTPServer((sys.argv[1], 8443), files)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("site.pem", "site.key")
web.socket = tls.wrap_socket(web.socket, server_side=True)
# apt takes a connection that ends without TLS's own goodbye for a broken one.
web.shutdown_request = lambda client: client.unwrap().close()
web.serve_forever()
END

mkdir -p /run/sshd
/usr/sbin/sshd -D -f /dev/null -o ListenAddress=$address:2222 -o AuthorizedKeysFile=/srv/id.pub \
    -o StrictModes=no &

install -d -o postgres database
postgres=(setpriv --reuid postgres --regid postgres --clear-groups env "PATH=$(echo /usr/lib/postgresql/*/bin):$PATH")
"${postgres[@]}" initdb --no-sync --auth trust database >/dev/null
echo 'host all all all trust' >>database/pg_hba.conf
"${postgres[@]}" postgres -D database -h $address -p 5544 -k '' &

cat
