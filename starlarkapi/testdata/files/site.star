for i in range(var("count", default = 1)):
    instance("web%d" % i, ssh("web%d.example.com" % i), provision = [remote_exec(script = "hello.sh", args = [i])])
