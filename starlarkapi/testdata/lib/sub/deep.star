load("../names.star", "known")
load("//lib/names.star", same = "known")

both = [known, same]
