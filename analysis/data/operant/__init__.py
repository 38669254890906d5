"""Import other labs' MED-PC files and event tables, of rats or people, by a code map."""
