# A consumer of the library in sites/. Run the library's tests with `starprov test`.
#
# Once that folder is a git repository of its own, other teams load it as
#   load("git::https://git.example/ops/sites.git//site.star?ref=v1.0.0", "site")
load("sites/site.star", "site")

web = loopback.instance("web")
web.provision("sites", [
    site("docs", "Documentation"),
    site("status", "Status of " + web.private_ip, port = 8080),
    remote_exec("cat sites/index sites/*/index.html"),
])
