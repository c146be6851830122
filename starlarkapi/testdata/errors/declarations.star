a = null_resource("a")
null_resource("a") ### null_resource.a is declared twice.*main.star:1:5 first declared here
[null_resource("b") for _ in range(2)] ### this line ran twice
null_resource("a/b") ### the name "a/b" has "/" in it
null_resource("") ### the name is empty
null_resource(name = "c") ### name cannot be given by name
null_resource("d", count = 2) ### use a loop
null_resource("e", depends_on = [a.id]) ### name the resource or task itself
null_resource("f", depends_on = ["null_resource.a"]) ### depends_on has a string in it
null_resource("g", triggers = {"a": a}) ### got a resource where data is needed hint: .*\.id
null_resource("h", lifecycle = {"prevent_destory": True}) ### did you mean prevent_destroy\?
null_resource("i", lifecycle = {"prevent_destroy": "yes"}) ### must be a bool
null_resource("j", provision = ["uptime"]) ### provision has a string in it
null_resource("k", connection = lambda self: "h") ### the function returned a string
null_resource("l", connection = a) ### use its .connection
instance("m") ### connection is missing
a.connection ### null_resource.a has no connection
a.idd ### null_resource.a has no .idd field or method hint: did you mean id\?
loopback.instance("n").privat_ip ### did you mean private_ip\?
t = a.provision("t", [])
a.provision("t", []) ### null_resource.a:t is declared twice
a.provision("u", [], run = "twice") ### "on_change", "once" or "always"
t.stdot ### did you mean stdout\?
output("o", 1)
output("o", 2) ### the output o is declared twice
output("p", {1: 1, "1": 2}) ### both written "1"
moved("a.b", "a.b") ### both addresses
state("x")
state("y") ### declared twice
---
aws = provider("hashicorp/aws", region = "a")
provider("hashicorp/aws", region = "a")
provider("hashicorp/aws", region = "b") ### configured twice.*alias
provider("hashicorp/aws", region = "b", alias = "b")
web = aws.instance("web")
aws.instance("b", ami = "x", arguments = {"ami": "y"}) ### ami is given twice
aws.instance("c", subnet = web) ### use one of its attributes, such as .id
hasattr(web, "arn") ### not known while the script is evaluated
getattr(web, "arn", None) ### not known while the script is evaluated
dir(web) ### not known while the script is evaluated
---
def pool(size):
    return {"size": size}
m = module("m", pool, size = 1)
m.sise ### did you mean size\?
module("m", pool, size = 1) ### m is declared twice
module("n", pool, late = True, sise = 1) ### pool: there is no argument sise hint: did you mean size\?
module("o", pool, late = True) ### pool: size is missing
module("p", lambda: [1]) ### the function of module p returned a list
---
var("region", help = "where to run") ### the variable region has no value hint: .*--var region=VALUE
var("zone") ### the variable zone has no value
var("n", default = 1)
var("n", default = 1)
var("n", default = 2) ### declared twice, in different ways
var("m", default = "a", type = "int") ### the default is a string, but the type is int
var("o", type = "integer") ### type must be
var("p", default = null_resource("a").id) ### the default of var needs null_resource.a.id
