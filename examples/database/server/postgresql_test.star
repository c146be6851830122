load("postgresql.star", "configure", "database")

CONF = "/etc/postgresql/17/main/conf.d/server.conf"

def test_buffers_follow_the_memory():
    done = apply(configure(17, {"cluster_name": "it's"}), facts = {"memory_mb": 8192})
    assert.eq(done.files[CONF], "shared_buffers = '2048MB'\ncluster_name = 'it''s'\n")
    assert.eq(done.commands, ["service postgresql@17-main"])

def test_the_same_settings_restart_nothing():
    done = apply(configure(17, {"shared_buffers": "1GB"}), facts = {"memory_mb": 8192}, files = {CONF: "shared_buffers = '1GB'\n"})
    assert.eq(done.commands, [])

def test_only_a_new_rule_of_access_reloads():
    steps = database("shop", secret("hunter22"), "10.0.0.0/24")[:3]
    assert.eq(apply(steps).commands[-1], "service postgresql@17-main")
    assert.eq(len(apply(steps, answers = {"*pg_hba *": "unchanged"}).commands), 3)
