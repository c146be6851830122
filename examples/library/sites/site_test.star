load("site.star", "site")

def test_page_is_rendered():
    page = steps(site("docs", "Q & A"))[0]
    assert.eq(page.destination, "sites/docs/index.html")
    assert.eq(page.text, "<h1>Q &amp; A</h1>\n")

def test_title_may_come_from_another_resource():
    def script():
        build = null_resource("build")
        instance("web", ssh("web.example")).provision("sites", site("docs", "Build " + build.id))

    planned = plan(script, mocks = {"null_resource.build": {"id": "42"}})
    assert.contains(planned.task("instance.web:sites").files["sites/docs/index.html"], "Build 42")
    assert.before(planned, "null_resource.build", "instance.web:sites")

def test_port_is_checked():
    assert.fails(lambda: site("docs", "Docs", port = 0), "port must be")
