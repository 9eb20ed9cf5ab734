#!/bin/bash
# Tries each real client against one host, and prints those that got the right answer.
# usage: clients.sh HOST
host=$1 site=https://$1:8443 project=$PWD
cd "$(mktemp -d)" || exit
export HOME=$PWD PATH=$PATH:/clients/bin:/clients/java/bin

# usage: try NAME EXPECTED COMMAND...
try() {
    if "${@:3}" 2>&1 | tee "$project/$1-$host.log" | grep -a -- "$2" >/dev/null; then echo -n "$1 "; fi
}
mounted() { LD_LIBRARY_PATH=$(echo /programs/usr/lib/*-linux-gnu/{,pulseaudio} | tr ' ' :) "$@"; }

# Without the system's settings, ssh has no ProxyCommand.
ssh="ssh -i $project/id -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
[ -n "${https_proxy:-}" ] || ssh+=' -F /dev/null'
try git-ssh HEAD git -c core.sshCommand="$ssh" ls-remote "ssh://root@$host:2222/srv/www/app.git"
try git-https HEAD git ls-remote "$site/app.git"
try npm 'added 1 package' npm install --no-audit --no-update-notifier --fetch-retries 0 "$site/npm/pnpm/-/pnpm-10.18.0.tgz"
try pip 'Successfully downloaded' pip download --retries 0 --no-index --find-links "$site/wheels/" pytest

cp -r /projects/rust crate
try cargo Downloaded cargo fetch --manifest-path crate/Cargo.toml --config net.retry=0 \
    --config 'source.crates-io.replace-with = "own"' --config "source.own.registry = 'sparse+$site/index/'"

echo "deb [trusted=yes] $site/apt ./" | sudo tee /etc/apt/sources.list >/dev/null
try apt 'Setting up hello-test' sudo sh -c 'apt-get update -o Acquire::Retries=0 --error-on=any && apt-get install --reinstall hello-test'

try node document node -e "fetch('$site/page.html').then(reply => reply.text()).then(console.log)"

keytool -importcert -noprompt -file "$project/site.pem" -keystore trust -storepass changeit 2>/dev/null
cat >Fetch.java <<END
class Fetch {
    public static void main(String[] args) throws Exception {
        java.net.URI.create("$site/page.html").toURL().openStream().transferTo(System.out);
    }
}
END
try java document java -Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=changeit Fetch.java

try psql '^42$' mounted /programs/usr/lib/postgresql/*/bin/psql -h "$host" -p 5544 -U postgres -Atc 'select 6 * 7'
try chromium '>42' mounted /programs/usr/lib/chromium/chromium --headless --no-sandbox --disable-gpu \
    --disable-background-networking --disable-component-update --ignore-certificate-errors --dump-dom "$site/page.html"
try grpc "^b'echoed'" mounted env PYTHONPATH=/programs/usr/lib/python3/dist-packages python3 -c \
    "import grpc; print(grpc.insecure_channel('$host:50051').unary_unary('/Test/Echo')(b'echoed'))"
try udp '^1' python3 "$project/reach.py" "udp,$host"
echo
