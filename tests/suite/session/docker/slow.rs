//! A real Postgres, under Compose and under Testcontainers.

use super::{Stores, assert_lines};
use crate::harness::{
    Internet, REGISTRY, on_both_engines, rig_folder, serve_registry, trust_company,
};

const COMPOSE: &str = "
services:
  db:
    image: registry.public.test/library/postgres:17
    environment: { POSTGRES_PASSWORD: made-up }
    ports: ['5432:5432']
    volumes: ['data:/var/lib/postgresql/data']
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1], interval: 200ms, retries: 300 }
volumes: { data: }
";

const COUNT_VISITS: &str = "
from pg8000.native import Connection
db = Connection('postgres', password='made-up')
db.run('create table if not exists visits (n int); insert into visits values (1)')
print(db.run('select count(*) from visits')[0][0])
";

const PYTHON: &str = "
from pg8000.native import Connection
from testcontainers.postgres import PostgresContainer

def test_query():
    with PostgresContainer('registry.public.test/library/postgres:17') as it:
        host, port = it.get_container_host_ip(), int(it.get_exposed_port(5432))
        assert Connection(it.username, host, it.dbname, port, it.password).run('select 6 * 7') == [[42]]
";

const NODE: &str = "
const { PostgreSqlContainer } = require('@testcontainers/postgresql'), { Client } = require('pg')
require('node:test')('query', async () => {
    const container = await new PostgreSqlContainer('registry.public.test/library/postgres:17').start()
    const client = new Client(container.getConnectionUri())
    await client.connect()
    require('node:assert').deepEqual((await client.query('select 6 * 7 as n')).rows, [{ n: 42 }])
    await client.end()
    await container.stop()
})
";

on_both_engines! {
    fn its_image_is_built_once_on_the_base_that_the_user_names(sandbox) {
        let _stores = Stores(&sandbox);
        let images = || sandbox.engine(&["images", "--format", "{{.Repository}}:{{.Tag}}", "clause.docker"]);
        // It has the packages already, so the build needs no network.
        let before = images();
        sandbox.configure(&format!("build.args.BASE_IMAGE = '{}'\nbuild.network = 'none'", before.lines().next().unwrap()));
        for builds in [true, false] {
            let ran = sandbox.inside(&["-n", "--docker"], "docker ps");
            assert_eq!((ran.code, ran.stderr.contains("Building the image of the Docker engine")), (0, builds), "{ran}");
        }
        sandbox.remove_image(images().lines().find(|name| !before.contains(name)).unwrap());
    }

    fn postgres_keeps_its_data_and_testcontainers_passes_under_an_allowlist(mut sandbox) {
        trust_company(&mut sandbox);
        let _stores = Stores(&sandbox);
        // Testcontainers' reaper is on Docker Hub alone, which no test can reach.
        sandbox.configure(&format!(
            "container.docker = true\nnetwork.mode = 'allowlist'\nnetwork.allow = ['{REGISTRY}']
             container.mounts = ['{0}/python:/python:ro', '{0}/node:/node:ro']
             container.env = {{ PYTHONPATH = '/python', NODE_PATH = '/node/node_modules', TESTCONTAINERS_RYUK_DISABLED = 'true' }}",
            rig_folder().join("containers").display()
        ));
        for (name, text) in [("compose.yaml", COMPOSE), ("count.py", COUNT_VISITS), ("test_db.py", PYTHON), ("db.test.js", NODE)] {
            sandbox.write(name, text);
        }
        Internet::around(|internet| {
            let _registry = serve_registry(&sandbox, internet);
            let visit = "docker compose up --wait >&2 && python3 count.py; docker compose logs | grep -c 'not properly shut down'";
            assert_lines(&sandbox.inside(&["-n"], visit), &["1", "0"]);
            assert_lines(&sandbox.inside(&["-n"], visit), &["2", "0"]);
            assert!(sandbox.inside(&["-n"], "python3 -m pytest -q").success().contains("1 passed"));
            assert!(sandbox.inside(&["-n"], "node --test").success().contains("pass 1"));
        });
    }
}
