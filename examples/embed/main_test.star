def test_banner_names_the_ticket():
    p = plan("main.star", mocks = {"tickets_ticket.change": {"id": "T-1"}})
    assert.eq(p.task("instance.web:main").files, {"motd": "Deployed under ticket T-1\n"})
