"""Numbers for each row that would move under some kind of change. They are fitted without knowing a row's side."""
