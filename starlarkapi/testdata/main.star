# This marks the folder where "//" starts. The tests of errors stand in for it.
