// Package search looks for a way to take an account, or to strand its owner. It has only tests.
//
// An owner and an intruder make every short sequence of moves, and many long ones, on the real
// pages. After each story it checks three rules, and it prints the shortest story that breaks one.
package search
