token = secret("hunter2")
null_resource(token) ### the name of null_resource cannot be a secret
int(token) ### int failed on a secret value
{}[token] ### indexing failed on a secret value
json.decode(token.upper().lower()) ### json.decode failed on a secret value
"%d" % token ### %d format requires integer: cannot convert string
compute(lambda t: fail("bad: " + t[1:]), token) ### compute failed on a secret value
ssh("h", password = "hunter2", prot = 1) ### no argument prot
fail("the token is %s" % token, [token]) ### ^\(secret\) \[\(secret\)\]
---
plain = "hunter2"
hidden = secret(plain)
fail("it is " + plain) ### it is \*+
---
x = {secret("hunter2"): 1} ### a dict key or set item cannot be a secret
---
var("p", default = "hunter2", secret = True, type = "int") ### the default is a string
var("q", "hunter2", secret = True, hlep = "") ### no argument hlep
---
x = secret("hunter2" f"") ### f-strings
---
x = secret("hunter2 ### close the quote
---
x = ssh("h", password = "hunter2" port = 1) ### got identifier
---
x = {"db_password": "hunter2"} 1 ### got int
---
state("postgres://app:hunter2@db/state", 1) ### recipients must be
---
load("https://me:hunter2@example.invalid/a.star", "a") ### cannot load from a URL
