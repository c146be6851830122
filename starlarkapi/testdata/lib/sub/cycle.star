load("//main.star", "a")
