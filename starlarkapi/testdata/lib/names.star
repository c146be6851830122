known = ["a"]

def greet(name):
    return "hello " + name

def note():
    return read_file(path("note.txt"))

def misplaced():
    return read_file("note.txt")
