// Package tests visits the whole program, with a real database, through its pages
// and commands.
package tests
