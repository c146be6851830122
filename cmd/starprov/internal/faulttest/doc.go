// Package faulttest holds the tests that crash runs and break their networks.
// STARPROV_TEST_FULL=1 makes them many times longer.
package faulttest
