name = "x"
print(f"hello {name}") ### no f-strings
---
import os ### hint: use load
---
if True ### got newline, want ':' hint: end the line with a colon
    pass
---
while True: ### Starlark has no while
    pass
---
x = "C:\users" ### raw string
---
x = "unclosed ### close the quote
---
x = None is None ### use == or !=
---
x = [1, 2
y = 3 ### missing comma, bracket or quote
---
resource "aws_instance" "web" { ### looks like Terraform
---
x = “a” ### straight quotes
---
break ### break not in a loop
return 1 ### return statement not within a function
---
len(1) = 2 ### cannot assign
---
def f(n):
    return f(n - 1) ### called recursively hint: Starlark has no recursion
f(1)
---
# Evaluation goes on after a name that is not defined.
remote_exce("a") ### undefined: remote_exce hint: did you mean remote_exec\?
servers = [1]
print(servrs) ### did you mean servers\?
x = true ### write True
early = late ### defined further down
late = 1
file() ### destination is missing
assert.eq(1, 1) ### only files named \*_test.star
