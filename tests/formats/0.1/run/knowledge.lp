belongs("wolf","fangs").
