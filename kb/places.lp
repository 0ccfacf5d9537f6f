% Landmarks, cities and countries, to check what an edit of a language model should bring with it.
% given/3 states a fact, rules derive more as fact/3, and prompt/2 says how to ask a model.

prompt("city", "{} is in").
prompt("city", "{} is located in the city of").
prompt("country", "{} is located in the country of").
prompt("language", "The language spoken around {} is").

given(("The Louvre"; "The Eiffel Tower"; "Notre Dame Cathedral"), "city", "Paris").
given(("The Colosseum"; "The Trevi Fountain"), "city", "Rome").
given(("Big Ben"; "Buckingham Palace"), "city", "London").
given(("The Brandenburg Gate"; "The Reichstag"), "city", "Berlin").
given("The Kremlin", "city", "Moscow").

given("Paris", "country", "France").      given("France", "language", "French").
given("Rome", "country", "Italy").        given("Italy", "language", "Italian").
given("London", "country", "England").    given("England", "language", "English").
given("Berlin", "country", "Germany").    given("Germany", "language", "German").
given("Moscow", "country", "Russia").     given("Russia", "language", "Russian").

% A place is in its city's country, and has that country's language.
fact(Place, "country", Country) :- fact(Place, "city", City), fact(City, "country", Country).
fact(Place, "language", Language) :-
    fact(Place, "country", Country), fact(Country, "language", Language).
