"""Who is singing, and when?"""
