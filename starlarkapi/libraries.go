package starlarkapi

// defaultLibraries serves loads when Options.Libraries is nil.
func defaultLibraries() LibraryLoader { return nil }
